"""The keys of Curate that concern the team."""

from screens.page import Page


class TeamPage(Page):
    pass
