# cython: nonecheck=True, auto_pickle=False, binding=False
"""What the rules may ask beyond the exchange itself."""

from gateway_indexer.admission.observation import Observation, PageAddress
from gateway_indexer.config.scope import SiteScope


class SiteFacts:
    """What the gateway has learned from other exchanges."""

    def is_blocked(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def robots_forbid(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def awaits_robots(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def is_refreshed(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def is_made_up(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def is_indexed(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def in_sitemap(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def is_listed(self, address: PageAddress) -> bool:
        raise NotImplementedError

    def usual_marks(self, observation: Observation) -> int:
        raise NotImplementedError

    def mark_may_be_site_wide(self, observation: Observation) -> bool:
        raise NotImplementedError

    def page_count(self, site: SiteScope) -> int:
        raise NotImplementedError

    def logs_in_connections(self, server: bytes) -> bool:
        raise NotImplementedError
