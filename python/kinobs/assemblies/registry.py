"""The types of assembly that a model file may name. Each is imported only when a model uses it."""

TYPES: dict[str, str] = {
    # "type": "module:Class",
    "amplifier": "kinobs.assemblies.actuators.electric:Amplifier",
    "brake_actuator": "kinobs.assemblies.actuators.pedals:BrakeActuator",
    "dc_motor": "kinobs.assemblies.actuators.electric:DcMotor",
    "gearbox": "kinobs.assemblies.actuators.gearbox:Gearbox",
    "lugre": "kinobs.assemblies.actuators.friction:LuGre",
    "pi_loop": "kinobs.assemblies.actuators.control:PiLoop",
    "static_friction": "kinobs.assemblies.actuators.friction:StaticFriction",
    "throttle_actuator": "kinobs.assemblies.actuators.pedals:ThrottleActuator",
    "car": "kinobs.assemblies.vehicles.car.car:Car",
    "driver": "kinobs.assemblies.vehicles.car.driver:Driver",
    "ellipse_tyre": "kinobs.assemblies.tyres.slip_tyres:EllipseTyre",
    "motorcycle": "kinobs.assemblies.vehicles.motorcycle.motorcycle:Motorcycle",
    "motorcycle_tyre": "kinobs.assemblies.tyres.slip_tyres:MotorcycleTyre",
    "tir": "kinobs.assemblies.tyres.slip_tyres:TirTyre",
    "planar_car": "kinobs.assemblies.vehicles.car.planar:PlanarCar",
    "road": "kinobs.assemblies.roads.road:Road",
    "tmeasy": "kinobs.assemblies.tyres.tmeasy:TMeasy",
    "tyre": "kinobs.assemblies.tyres.tyre:Tyre",
}
