"""Uses a gateway through fsspec. Arguments: webhdfs or swebhdfs, HOST:PORT, the authority's file."""

import os
import sys

import fsspec

scheme, gateway, authority = sys.argv[1:]
host, port = gateway.rsplit(":", 1)
fs = fsspec.filesystem(
    "webhdfs", host=host, port=int(port), token=os.environ["TOKEN"], use_https=scheme == "swebhdfs", session_verify=authority
)
top = f"{fs.home_directory()}/fsspec-{scheme}"
with open("big", "rb") as local:
    data = local.read()


def refused(error, call):
    try:
        call()
    except error:
        return True
    return False


fs.mkdir(top)
fs.put("big", f"{top}/a b+ü")
assert fs.ls(top) == [f"{top}/a b+ü"]
with fs.open(f"{top}/a b+ü", "ab") as file:
    # fsspec forgets where it was redirected to when it opens for appending, whatever the server.
    file.location = fs._call("APPEND", "POST", file.path, redirect=False).headers["Location"]
    file.write(b"more")
fs.mv(f"{top}/a b+ü", f"{top}/moved")
assert [(f["name"], f["size"], f["owner"]) for f in fs.ls(top, detail=True)] == [(f"{top}/moved", len(data) + 4, "ann")]
assert fs.cat_file(f"{top}/moved") == data + b"more"
assert fs.cat_file(f"{top}/moved", 4095, 1_200_000) == data[4095:1_200_000]
with fs.open(f"{top}/moved", block_size=1000) as file:
    file.seek(-6, os.SEEK_END)
    assert file.read() == data[-2:] + b"more"

fs.pipe_file(f"{top}/moved", b"replaced")
assert fs.cat_file(f"{top}/moved") == b"replaced"
assert fs.content_summary(top)["length"] == 8
assert fs.ukey(f"{top}/moved")["length"] == 28
assert refused(FileNotFoundError, lambda: fs.cat_file(f"{top}/absent"))
assert refused(PermissionError, lambda: fs.pipe_file("/not-mine", b"x"))
fs.rm(top, recursive=True)
assert not fs.exists(top)
