from gateway_indexer.packets.segment cimport Segment


cdef class SegmentSink:
    cdef void add(self, Segment segment)
