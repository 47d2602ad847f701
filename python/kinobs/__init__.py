"""Kalman observers in allocation-free C, generated from multibody models.

Names are imported on first use, so that a cached observer never waits for CasADi.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kinobs_codegen import __version__ as __version__

if TYPE_CHECKING:
    from kinobs import parts as parts
    from kinobs.building import build as build
    from kinobs.catalog import example_names as example_names
    from kinobs.catalog import example_path as example_path
    from kinobs.checking import check as check
    from kinobs.comparison.procedure import compare as compare
    from kinobs.delivery.addresses import write_a2l as write_a2l
    from kinobs.delivery.bundle import generate as generate
    from kinobs.delivery.fmu import write_fmu as write_fmu
    from kinobs.demonstration import demo as demo
    from kinobs.files import write_bundle as write_bundle
    from kinobs.fitting.identification import identify as identify
    from kinobs.fitting.tuning import tune as tune
    from kinobs.generation import generate_plant as generate_plant
    from kinobs.logs.fileset import LogFiles as LogFiles
    from kinobs.logs.writing import write_log as write_log
    from kinobs.modelfile import assemble as assemble
    from kinobs.modelfile import load as load
    from kinobs.modes import linearise as linearise
    from kinobs.modes import sweep_modes as sweep_modes
    from kinobs.observer import Observer as Observer
    from kinobs.running import run as run
    from kinobs.running import run_to_file as run_to_file
    from kinobs.samples import Estimates as Estimates
    from kinobs.samples import Samples as Samples
    from kinobs.settings import read_mapping as read_mapping
    from kinobs.settings import read_settings as read_settings
    from kinobs.simulation import simulate as simulate
    from kinobs.survey.inspection import inspect_log as inspect_log
    from kinobs.validation.procedure import validate as validate
    from kinobs.vehicles.motorcycle.geometry import geometry as geometry
    from kinobs.vehicles.motorcycle.load_identification import identify_loads as identify_loads
    from kinobs.vehicles.motorcycle.ride import ride as ride
    from kinobs.vehicles.motorcycle.rider import Style as Style
    from kinobs.vehicles.motorcycle.rig import DurabilityRig as DurabilityRig
    from kinobs.verification import verify as verify
    from kinobs.viewing.poser import Poser as Poser
    from kinobs.viewing.sketch import sketch as sketch
    from kinobs_codegen.errors import KinobsError as KinobsError
    from kinobs_codegen.interface import Status as Status
    from kinobs_codegen.model.model import Model as Model
    from kinobs_codegen.options import Options as Options

_MODULES = {
    "DurabilityRig": "kinobs.vehicles.motorcycle.rig",
    "Estimates": "kinobs.samples",
    "KinobsError": "kinobs_codegen.errors",
    "LogFiles": "kinobs.logs.fileset",
    "Model": "kinobs_codegen.model.model",
    "Observer": "kinobs.observer",
    "Options": "kinobs_codegen.options",
    "Poser": "kinobs.viewing.poser",
    "Samples": "kinobs.samples",
    "Status": "kinobs_codegen.interface",
    "Style": "kinobs.vehicles.motorcycle.rider",
    "assemble": "kinobs.modelfile",
    "build": "kinobs.building",
    "check": "kinobs.checking",
    "compare": "kinobs.comparison.procedure",
    "demo": "kinobs.demonstration",
    "example_names": "kinobs.catalog",
    "example_path": "kinobs.catalog",
    "generate": "kinobs.delivery.bundle",
    "generate_plant": "kinobs.generation",
    "geometry": "kinobs.vehicles.motorcycle.geometry",
    "identify": "kinobs.fitting.identification",
    "identify_loads": "kinobs.vehicles.motorcycle.load_identification",
    "inspect_log": "kinobs.survey.inspection",
    "linearise": "kinobs.modes",
    "load": "kinobs.modelfile",
    "read_mapping": "kinobs.settings",
    "read_settings": "kinobs.settings",
    "ride": "kinobs.vehicles.motorcycle.ride",
    "run": "kinobs.running",
    "run_to_file": "kinobs.running",
    "simulate": "kinobs.simulation",
    "sketch": "kinobs.viewing.sketch",
    "sweep_modes": "kinobs.modes",
    "tune": "kinobs.fitting.tuning",
    "validate": "kinobs.validation.procedure",
    "verify": "kinobs.verification",
    "write_a2l": "kinobs.delivery.addresses",
    "write_bundle": "kinobs.files",
    "write_fmu": "kinobs.delivery.fmu",
    "write_log": "kinobs.logs.writing",
}
__all__ = [*_MODULES, "parts"]


def __getattr__(name: str) -> Any:
    if name == "parts":
        return import_module("kinobs.parts")
    if name not in _MODULES:
        raise AttributeError(f"module 'kinobs' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
