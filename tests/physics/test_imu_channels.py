"""An IMU needs the noise of the channels that it has, and no other."""

import pytest

import kinobs
from kinobs_codegen.physics.resolution import resolve


def channels(**keys):
    model = kinobs.load("pendulum")
    imu = {"type": "imu", "body": next(iter(model.bodies)), "at": (0, 0)} | keys
    model = model.but(sensors={"imu": imu}, observer=model.observer.but(sensors=None))
    return {channel.name: channel.noise for channel in resolve(model).channels}


def test_gyros_or_accelerometers_alone_need_only_their_own_noise():
    assert channels(channels=["gx", "gz"], gyro_noise=0.01) == {"imu_gx": 0.01, "imu_gz": 0.01}
    assert channels(channels=["ay"], accelerometer_noise=0.2) == {"imu_ay": 0.2}


def test_a_channel_without_its_noise_is_named():
    with pytest.raises(
        kinobs.KinobsError, match=r"sensors\.imu: the key 'accelerometer_noise' is missing.* ax, ay, az"
    ):
        channels(gyro_noise=0.01)
