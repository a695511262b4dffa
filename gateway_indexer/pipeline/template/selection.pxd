from gateway_indexer.pipeline.template.sample cimport Sampler
from repository.codec.interner cimport mix
from repository.codec.key_counter cimport KeyCounter
from repository.codec.memory cimport Arena, to_bytes
from repository.native cimport *
from repository.text.layout cimport Layout

cdef u8 HEADING, LINK, MARKED, IN_MENU, WORDLESS, EXCERPT_TRAIT, SITE, PART, TEMPLATE
cdef Size MIN_MENU_LINKS, MAX_GAP_BLOCKS
cdef bytes _CUTS

cdef void _mark_section_menus(Buffer letters, Size count) noexcept
cdef void _cut_gaps(Bytes letters, Size count, Buffer cuts) noexcept
cdef bint _is_menu(Bytes pair) noexcept
