"""Uses a gateway through Python's hdfs package, and through Luigi on top of it. Argument: the gateway's URL."""

import os
import sys

import hdfs
from luigi.contrib.hdfs.webhdfs_client import WebHdfsClient

client = hdfs.TokenClient(sys.argv[1], os.environ["TOKEN"], root="/user/ann/package")
with open("big", "rb") as local:
    data = local.read()


def content(path, **span):
    with client.read(path, **span) as reader:
        return reader.read()


def refusal(call):
    try:
        call()
    except hdfs.HdfsError as error:
        return error.message
    raise AssertionError("a call that should fail did not")


client.makedirs("tree")
assert client.upload("tree/new", "big") == "/user/ann/package/tree/new"
client.upload("tree/new", "big", overwrite=True)
client.upload("tree", "big")
client.write("tree/lines", (b"%d\n" % i for i in range(3)))
client.write("tree/lines", b"more", append=True)
assert client.list("tree") == ["big", "lines", "new"]
assert content("tree/lines") == b"0\n1\n2\nmore"
assert content("tree/new", offset=4095, length=70_000) == data[4095:74_095]
assert client.checksum("tree/new") == client.checksum("tree/big")
assert client.content("tree")["fileCount"] == 3
assert client.status("absent", strict=False) is None
assert "already exists" in refusal(lambda: client.write("tree/new", b"x"))
assert refusal(lambda: client.write("/not-mine", b"x")).startswith("Permission denied")

client.download("tree", "downloaded", n_threads=2)
client.upload("again", "downloaded", n_threads=2)
assert content("again/new") == data

client.allow_snapshot("again")
client.create_snapshot("again", "a")
client.rename_snapshot("again", "a", "b")
assert content("again/.snapshot/b/lines") == b"0\n1\n2\nmore"
client.delete_snapshot("again", "b")


class Luigi(WebHdfsClient):
    client = client  # its own would send a user's name, and no token


luigi = Luigi(user="ann")
assert luigi.exists("tree/new") and not luigi.exists("absent") and not luigi.exists("tree/new/below")
assert client.delete("again", recursive=True, skip_trash=False)
assert client.delete("tree", recursive=True) and client.list("") == []
