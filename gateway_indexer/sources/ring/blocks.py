# cython: boundscheck=True, wraparound=False, binding=False
"""One block of a TPACKET_V3 ring, which passes back and forth between the kernel and us."""

import cython

from gateway_indexer.traffic.packets.frames import FRAME_FIELDS, LinkType

if not cython.compiled:  # Placeholders for the type checker. The .pxd defines them.
    from repository.native import prefetch

    BlockHeader = FrameHeader = memory_barrier = cython.struct
    OWNED_BY_KERNEL = OWNED_BY_USER = ETHERNET_HARDWARE = LOOPBACK_HARDWARE = 0

SMALLEST_FRAME = cython.sizeof(FrameHeader)
_FRAMES_AHEAD, _LINES_AHEAD, _CACHE_LINE = 4, 3, 64


@cython.locals(block="unsigned char[::1]", table="long long[::1]")
def take(block: memoryview, table: memoryview) -> cython.Py_ssize_t:
    """Lists the block's frames in `table`, as `FrameBlock.frames`, and counts them. Gives -1 if the kernel has it."""
    header = cython.cast(cython.pointer[BlockHeader], cython.address(block[0]))
    if not header.status & OWNED_BY_USER:
        return -1
    memory_barrier()  # The kernel wrote the frames before the status, so they must be read after it.

    fields: cython.Py_ssize_t = FRAME_FIELDS
    ethernet: cython.int = LinkType.ETHERNET
    raw_ip: cython.int = LinkType.RAW
    count: cython.Py_ssize_t = header.frame_count
    offset: cython.Py_ssize_t = header.first_frame
    number: cython.Py_ssize_t
    ahead: cython.int
    for number in range(count):
        frame = cython.cast(cython.pointer[FrameHeader], cython.address(block[offset]))
        # Frames come in runs of one size, and each header would otherwise wait for memory in turn.
        for ahead in range(_LINES_AHEAD):
            prefetch(cython.address(block[offset]) + _FRAMES_AHEAD * frame.next_frame + ahead * _CACHE_LINE)
        # Other links, such as PPP and tunnel devices, are read from the IP header on.
        is_ethernet: cython.bint = frame.hardware in (ETHERNET_HARDWARE, LOOPBACK_HARDWARE)
        skipped: cython.longlong = 0 if is_ethernet else frame.ip_header - frame.link_header
        seconds: cython.longlong = frame.seconds
        row: cython.Py_ssize_t = number * fields
        table[row] = offset + frame.link_header + skipped
        table[row + 1] = max(frame.captured_length - skipped, 0)
        table[row + 2] = max(frame.wire_length - skipped, 0)
        table[row + 3] = seconds * 1_000_000 + frame.nanoseconds // 1000
        table[row + 4] = ethernet if is_ethernet else raw_ip
        offset += frame.next_frame
    return count


@cython.locals(block="unsigned char[::1]")
def release(block: memoryview) -> None:
    header = cython.cast(cython.pointer[BlockHeader], cython.address(block[0]))
    memory_barrier()  # All reads of the frames must be over before the kernel may write new ones.
    header.status = OWNED_BY_KERNEL
