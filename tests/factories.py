import factory

from governance import actions, desk
from governance.models import User

PASSWORD = "correct horse battery"


class UserFactory(factory.Factory):
    """Factory for an underwriter with access to all teams, unless `teams` or `roles` is given."""

    class Meta:
        model = User

    username = factory.Sequence("user{}".format)
    roles = ("underwriter",)
    teams = ()
    all_teams = factory.LazyAttribute(lambda user: not user.teams)
    authority_limit = 50_000_000

    @classmethod
    def _create(cls, model_class, teams, **fields):
        operator = desk.get_system_user()
        teams = [actions.get_or_create_team(actor=operator, code=code) for code in teams]
        return actions.save_user(actor=operator, user=model_class(**fields), teams=teams, password=PASSWORD)
