"""Copying an index while it is being written. A copy is itself an index, so to restore it is to serve it."""

from pathlib import Path

from repository.errors import Error
from repository.node.catalog import node_storage, read_catalog, write_catalog
from repository.node.files import stage_document, switch_document
from repository.node.journal import JOURNAL_HEADER, MANIFEST
from repository.node.reader import Loaded, load
from repository.node.storage import Disk, Storage


def back_up(directory: Path, destination: Path) -> int:
    """Copy each node as of one commit, checking every checksum on the way. Return the number of pages."""
    root, copy = Disk(directory), Disk(destination)
    while True:
        catalog = read_catalog(root)
        nodes = [load(node_storage(root, number)) for number in range(catalog.nodes)]
        if read_catalog(root) == catalog:
            break
    if destination.exists() and copy.names():
        raise Error(f"{destination} is not empty")
    copy.make()
    for number, node in enumerate(nodes):
        _copy_node(node, node_storage(copy, number))
    # Last, so that a copy that was cut short is never taken for an index.
    write_catalog(copy, catalog)
    return sum(len(node.pages) for node in nodes)


def _copy_node(node: Loaded, storage: Storage) -> None:
    """From memory and mappings alone, since the writer may have deleted the files by now."""
    storage.make()
    node.pages.verify()
    for name, buffer in node.pages.buffers().items():
        with storage.writing(name) as write:
            write(memoryview(buffer))
    with storage.writing(node.manifest.journal) as write:
        write(JOURNAL_HEADER)
        for record in node.records:
            write(record.encode())
    stage_document(storage, MANIFEST, node.manifest._asdict())
    switch_document(storage, MANIFEST)
