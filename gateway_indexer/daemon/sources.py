"""The daemon's sources other than packets: refresh, and the calls of sites' publishers."""

import logging
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from gateway_indexer.daemon.questions import QuestionHandler
from gateway_indexer.refresh.event_loop import PipelineLoop
from gateway_indexer.refresh.refresher import Refresher
from gateway_indexer.sources.publishing.tokens import Tokens
from gateway_indexer.state.site_state import SiteState

if TYPE_CHECKING:
    from gateway_indexer.sources.publishing.server import PublishingServer

log = logging.getLogger(__name__)


class Sources:
    def __init__(self, state: SiteState, loop: PipelineLoop) -> None:
        self.refresher = Refresher(state, loop)
        self.questions = QuestionHandler(state, loop, self.refresher.crawlers)
        self._state, self._loop = state, loop
        self._server: PublishingServer | None = None

    async def listen(self, resources: AsyncExitStack) -> None:
        if (config := self._state.scope.config) and config.publishing:
            # Here, since a web server takes 3 MB.
            from gateway_indexer.sources.publishing.handler import PublishHandler
            from gateway_indexer.sources.publishing.server import PublishingServer

            tokens = Tokens(config.sites)
            if tokens.problems:
                raise tokens.problems[0]
            handler = PublishHandler(self._state, self._loop, self.refresher.crawlers, config.publishing.calls_a_minute)
            self._server = PublishingServer(tokens, handler)
            url = await resources.enter_async_context(self._server.serving(config.publishing))
            log.info("taking notices and pages on %s", url)

    def adapt(self) -> None:
        """Follow the configuration, and read the tokens again."""
        self.refresher.adapt()
        for host, crawler in self.refresher.crawlers.items():
            if crawler.site.settings.refresh.view == "outside" and not crawler.pages.adds_text:
                log.warning("the routes put the proxy for %s inside, so refresh only confirms and removes", host)
        if self._server:
            self._server.tokens = Tokens(site.settings for site in self._state.scope.sites)
            for problem in self._server.tokens.problems:
                log.error("%s; its site takes no pages", problem)
