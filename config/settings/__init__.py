"""Settings, one module per area. Every value that an operator may change is read from the environment."""

from config.settings.access import *
from config.settings.admin import *
from config.settings.api import *
from config.settings.backends import *
from config.settings.base import *
from config.settings.body_limits import *
from config.settings.book import *
from config.settings.database import *
from config.settings.knowledge import *
from config.settings.llm import *
from config.settings.logs import *
from config.settings.queue import *
from config.settings.reviews import *
