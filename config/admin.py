"""Register every admin page. Autodiscovery is not used: it would also register the pages of django-q2 and auth."""

# ruff: noqa: F401
import governance.admin
import knowledge.admin
import underwriting.backtests.admin
import underwriting.book.admin
import underwriting.intake.admin
import underwriting.prompt_trials.admin
import workbench.admin
