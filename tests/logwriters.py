"""A gyro's samples in the formats of other programs, by each format's own library or from its specification."""

import struct

import numpy as np


def write_ulog(path, time, rate):
    def message(kind, body):
        return struct.pack("<HB", len(body), ord(kind)) + body

    parts = [b"ULog\x01\x12\x35\x01" + bytes(8), message("F", b"sensor_gyro:uint64_t timestamp;double[2] xy;")]
    parts += [message("A", struct.pack("<BH", each, each) + b"sensor_gyro") for each in (0, 1)]
    for microseconds, value in zip(np.rint(time * 1e6).astype(int).tolist(), rate, strict=True):
        parts += [message("D", struct.pack("<HQ2d", each, microseconds, each, value)) for each in (0, 1)]
    path.write_bytes(b"".join(parts))


def write_tdms(path, time, rate, start="2026-03-03T10:00:00"):
    from nptdms import ChannelObject, TdmsWriter

    properties = {"wf_start_offset": float(time[0]), "wf_increment": float(time[1] - time[0]), "unit_string": "rad/s"}
    properties["wf_start_time"] = np.datetime64(start)
    with TdmsWriter(path) as writer:
        for part in np.array_split(rate, max(2, len(rate) // 10_000)):
            writer.write_segment([ChannelObject("rig", "gyro", part, properties)])


def write_bag(path, time, rate, latency=0.004):
    """ROS 1 for a name that ends in .bag; otherwise a folder of ROS 2, in MCAP if its name says so."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    is_1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_1 else Stores.ROS2_HUMBLE)
    storage = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3
    kind, serialize = "sensor_msgs/msg/JointState", store.serialize_ros1 if is_1 else store.serialize_cdr
    with rosbag1.Writer(path) if is_1 else rosbag2.Writer(path, version=9, storage_plugin=storage) as writer:
        connection = writer.add_connection("/joint_states", kind, typestore=store)
        for number, (nanoseconds, value) in enumerate(zip(np.rint(time * 1e9).astype(int).tolist(), rate, strict=True)):
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
            header = store.types["std_msgs/msg/Header"](*[number] * is_1, stamp, "base")
            order, empty = slice(None, None, -1 if number % 2 else 1), np.zeros(0)
            message = store.types[kind](header, ["arm", "hand"][order], empty, np.array([value, 9][order]), empty)
            writer.write(connection, nanoseconds + round(latency * 1e9), serialize(message, kind))


def write_mat73(path, variables):
    """MATLAB's own layout: transposed arrays, text as UTF-16 codes, and struct arrays as references."""
    import h5py

    def put(group, name, value):
        if isinstance(value, dict | list):
            node, kind = group.create_group(name), "struct"
            for key in value if isinstance(value, dict) else value[0]:
                if isinstance(value, dict):
                    put(node, key, value[key])
                else:
                    targets = [put(references, str(len(references)), each[key]).ref for each in value]
                    node.create_dataset(key, data=np.array(targets, h5py.ref_dtype)[:, None])
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=np.uint16(list(map(ord, value)))[:, None]), "char"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(np.asarray(value, float).T)), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        references = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
