"""Kalman observers in allocation-free C, generated from multibody models.

Names are imported on first use, so that a cached observer never waits for CasADi.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kinobs_codegen import __version__ as __version__

if TYPE_CHECKING:
    from kinobs import parts as parts
    from kinobs.analysis.checking import check as check
    from kinobs.analysis.comparison.procedure import compare as compare
    from kinobs.analysis.fitting.identification import identify as identify
    from kinobs.analysis.fitting.tuning import tune as tune
    from kinobs.analysis.mapping.inspection import inspect_log as inspect_log
    from kinobs.analysis.modes import linearise as linearise
    from kinobs.analysis.modes import sweep_modes as sweep_modes
    from kinobs.analysis.motorcycle.geometry import geometry as geometry
    from kinobs.analysis.motorcycle.load_identification import identify_loads as identify_loads
    from kinobs.analysis.motorcycle.ride import ride as ride
    from kinobs.analysis.motorcycle.rider import Style as Style
    from kinobs.analysis.motorcycle.rig import DurabilityRig as DurabilityRig
    from kinobs.analysis.validation.procedure import validate as validate
    from kinobs.analysis.verification import verify as verify
    from kinobs.export.addresses import write_a2l as write_a2l
    from kinobs.export.bundle import generate as generate
    from kinobs.export.fmu import write_fmu as write_fmu
    from kinobs.host.building import build as build
    from kinobs.host.generation import generate_plant as generate_plant
    from kinobs.host.observer import Observer as Observer
    from kinobs.host.replay import run as run
    from kinobs.host.replay import run_to_file as run_to_file
    from kinobs.loading.catalog import example_names as example_names
    from kinobs.loading.catalog import example_path as example_path
    from kinobs.loading.modelfile import assemble as assemble
    from kinobs.loading.modelfile import load as load
    from kinobs.loading.settings import read_mapping as read_mapping
    from kinobs.loading.settings import read_settings as read_settings
    from kinobs.logs.fileset import LogFiles as LogFiles
    from kinobs.logs.writing import write_log as write_log
    from kinobs.report.demonstration import demo as demo
    from kinobs.simulation import simulate as simulate
    from kinobs.studio.scene.poser import Poser as Poser
    from kinobs.studio.scene.sketch import sketch as sketch
    from kinobs.support.files import write_bundle as write_bundle
    from kinobs.support.samples import Estimates as Estimates
    from kinobs.support.samples import Samples as Samples
    from kinobs_codegen.errors import KinobsError as KinobsError
    from kinobs_codegen.interface import Status as Status
    from kinobs_codegen.model.model import Model as Model
    from kinobs_codegen.options import Options as Options

_MODULES = {
    "DurabilityRig": "kinobs.analysis.motorcycle.rig",
    "Estimates": "kinobs.support.samples",
    "KinobsError": "kinobs_codegen.errors",
    "LogFiles": "kinobs.logs.fileset",
    "Model": "kinobs_codegen.model.model",
    "Observer": "kinobs.host.observer",
    "Options": "kinobs_codegen.options",
    "Poser": "kinobs.studio.scene.poser",
    "Samples": "kinobs.support.samples",
    "Status": "kinobs_codegen.interface",
    "Style": "kinobs.analysis.motorcycle.rider",
    "assemble": "kinobs.loading.modelfile",
    "build": "kinobs.host.building",
    "check": "kinobs.analysis.checking",
    "compare": "kinobs.analysis.comparison.procedure",
    "demo": "kinobs.report.demonstration",
    "example_names": "kinobs.loading.catalog",
    "example_path": "kinobs.loading.catalog",
    "generate": "kinobs.export.bundle",
    "generate_plant": "kinobs.host.generation",
    "geometry": "kinobs.analysis.motorcycle.geometry",
    "identify": "kinobs.analysis.fitting.identification",
    "identify_loads": "kinobs.analysis.motorcycle.load_identification",
    "inspect_log": "kinobs.analysis.mapping.inspection",
    "linearise": "kinobs.analysis.modes",
    "load": "kinobs.loading.modelfile",
    "read_mapping": "kinobs.loading.settings",
    "read_settings": "kinobs.loading.settings",
    "ride": "kinobs.analysis.motorcycle.ride",
    "run": "kinobs.host.replay",
    "run_to_file": "kinobs.host.replay",
    "simulate": "kinobs.simulation",
    "sketch": "kinobs.studio.scene.sketch",
    "sweep_modes": "kinobs.analysis.modes",
    "tune": "kinobs.analysis.fitting.tuning",
    "validate": "kinobs.analysis.validation.procedure",
    "verify": "kinobs.analysis.verification",
    "write_a2l": "kinobs.export.addresses",
    "write_bundle": "kinobs.support.files",
    "write_fmu": "kinobs.export.fmu",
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
