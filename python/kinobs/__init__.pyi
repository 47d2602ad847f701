# The public names. lazy-loader reads this file at run time, and takes only relative imports from it.
# So the generator's KinobsError, Model, Options and Status come by way of modules that use them.

from . import bench as bench
from . import parts as parts
from . import simulation as simulation
from . import targets as targets
from .analysis.assessment.procedure import assess as assess
from .analysis.checking import check as check
from .analysis.comparison.procedure import compare as compare
from .analysis.fitting.identification import identify as identify
from .analysis.fitting.tuning import tune as tune
from .analysis.mapping.inspection import inspect_log as inspect_log
from .analysis.modes import linearise as linearise
from .analysis.modes import sweep_modes as sweep_modes
from .analysis.motorcycle.geometry import geometry as geometry
from .analysis.motorcycle.load_identification import identify_loads as identify_loads
from .analysis.motorcycle.ride import ride as ride
from .analysis.motorcycle.rider import Style as Style
from .analysis.motorcycle.rig import DurabilityRig as DurabilityRig
from .analysis.validation.procedure import validate as validate
from .analysis.verification import verify as verify
from .export.addresses import write_a2l as write_a2l
from .export.bundle import generate as generate
from .export.fmu import write_fmu as write_fmu
from .host.building import Options as Options
from .host.building import build as build
from .host.generation import generate_plant as generate_plant
from .host.observer import Observer as Observer
from .host.replay import run as run
from .host.summary import Status as Status
from .loading.catalog import example_names as example_names
from .loading.catalog import example_path as example_path
from .loading.modelfile import Model as Model
from .loading.modelfile import assemble as assemble
from .loading.modelfile import load as load
from .loading.settings import read_mapping as read_mapping
from .loading.settings import read_options as read_options
from .loading.settings import read_settings as read_settings
from .logs.fileset import LogFiles as LogFiles
from .logs.writing import write_log as write_log
from .report.demonstration import demo as demo
from .report.replay import run_to_file as run_to_file
from .simulation import simulate as simulate
from .studio.scene.poser import Poser as Poser
from .studio.scene.sketch import sketch as sketch
from .support.files import write_bundle as write_bundle
from .support.samples import Estimates as Estimates
from .support.samples import Samples as Samples
from .support.tools import KinobsError as KinobsError

__version__: str
