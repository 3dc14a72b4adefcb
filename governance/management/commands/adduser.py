import re
import secrets
import sys
from argparse import ArgumentParser
from getpass import getpass
from typing import Any

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management.base import CommandError
from django.db import transaction
from django.utils.translation import gettext as _

from common.formatting import join_sentences
from common.text import strip_thousands_separators
from governance import actions
from governance.commands import DeskCommand
from governance.models import User
from governance.roles import Perm, Role


class Command(DeskCommand):
    help = "Adds a user. At a terminal it asks for a password; otherwise it generates one and prints it once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, nargs="+", action="extend", type=str.lower, choices=Role.values)
        parser.add_argument("--team", nargs="+", action="extend", default=[], help="created if it does not exist")
        parser.add_argument("--all-teams", action="store_true", help="also sees policies that have no team")
        parser.add_argument("--authority", default="0", metavar="AMOUNT", help="in the desk's currency")
        parser.add_argument("--no-password", action="store_true", help="for a program, which uses tokens only")

    def handle(self, *args: Any, **options: Any) -> None:
        authority = strip_thousands_separators(options["authority"])
        if not re.fullmatch(r"\d+(\.\d+)?([eE]\d+)?", authority):
            raise CommandError(_("--authority takes an amount in plain digits, such as 5000000."))
        user = User(
            username=options["name"],
            roles=options["role"],
            all_teams=options["all_teams"],
            authority_limit=authority,
        )
        entered_password = self._prompt_for_password(user) if sys.stdin.isatty() and not options["no_password"] else ""
        generated_password = None if entered_password or options["no_password"] else secrets.token_urlsafe(12)
        team_codes = [code for argument in options["team"] for code in argument.split(",") if code.strip()]
        with transaction.atomic():
            teams = [actions.get_or_create_team(actor=self.operator, code=code) for code in team_codes]
            actions.save_user(
                actor=self.operator, user=user, teams=teams, password=entered_password or generated_password
            )
        self.stdout.write(_("Added %(name)s.") % {"name": user.username})
        if generated_password:
            self.stdout.write(_("Password: %(password)s") % {"password": generated_password})
        if user.can(Perm.READ_POLICIES) and not (teams or user.all_teams):
            self.write_notice(_("With neither --team nor --all-teams, this user sees no policies."))
        if user.can(Perm.DECIDE) and not user.authority_limit:
            self.write_notice(_("Without --authority, this user can refer and decline but not approve."))

    def _prompt_for_password(self, user: User) -> str:
        password = getpass(_("Password (leave empty to generate one): "))
        if password:
            if getpass(_("The same password again: ")) != password:
                raise CommandError(_("The two passwords differ."))
            try:
                validate_password(password, user)
            except ValidationError as error:
                raise CommandError(join_sentences(error.messages)) from error
        return password
