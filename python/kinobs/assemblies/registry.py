"""The types of assembly that a model file may name. Each is imported only when a model uses it."""

TYPES: dict[str, str] = {
    # "type": "module:Class",
    "amplifier": "kinobs.actuators.electric:Amplifier",
    "brake_actuator": "kinobs.actuators.pedals:BrakeActuator",
    "dc_motor": "kinobs.actuators.electric:DcMotor",
    "gearbox": "kinobs.actuators.gearbox:Gearbox",
    "lugre": "kinobs.actuators.friction:LuGre",
    "pi_loop": "kinobs.actuators.control:PiLoop",
    "static_friction": "kinobs.actuators.friction:StaticFriction",
    "throttle_actuator": "kinobs.actuators.pedals:ThrottleActuator",
    "car": "kinobs.vehicles.car.car:Car",
    "driver": "kinobs.vehicles.car.driver:Driver",
    "ellipse_tyre": "kinobs.vehicles.tyres.slip_tyres:EllipseTyre",
    "motorcycle": "kinobs.vehicles.motorcycle.motorcycle:Motorcycle",
    "motorcycle_tyre": "kinobs.vehicles.tyres.slip_tyres:MotorcycleTyre",
    "tir": "kinobs.vehicles.tyres.slip_tyres:TirTyre",
    "planar_car": "kinobs.vehicles.car.planar:PlanarCar",
    "road": "kinobs.vehicles.roads.road:Road",
    "tmeasy": "kinobs.vehicles.tyres.tmeasy:TMeasy",
    "tyre": "kinobs.vehicles.tyres.tyre:Tyre",
}
