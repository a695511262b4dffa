# The starts of the structures in <linux/if_packet.h>, spelt out so that the package also builds on other systems.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from repository.native cimport prefetch

cdef int _FRAMES_AHEAD, _LINES_AHEAD, _CACHE_LINE

cdef extern from *:
    void memory_barrier "__sync_synchronize"() noexcept nogil

cdef enum:
    OWNED_BY_KERNEL = 0
    OWNED_BY_USER = 1

cdef enum:
    ETHERNET_HARDWARE = 1
    LOOPBACK_HARDWARE = 772

# tpacket_block_desc
cdef struct BlockHeader:
    uint32_t version
    uint32_t private_offset
    uint32_t status
    uint32_t frame_count
    uint32_t first_frame

# tpacket3_hdr, and the sockaddr_ll after it
cdef struct FrameHeader:
    uint32_t next_frame
    uint32_t seconds
    uint32_t nanoseconds
    uint32_t captured_length
    uint32_t wire_length
    uint32_t status
    uint16_t link_header
    uint16_t ip_header
    uint8_t hash_and_vlan[20]
    uint16_t family
    uint16_t ethertype
    int32_t interface
    uint16_t hardware
