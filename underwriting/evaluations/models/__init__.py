from underwriting.evaluations.models.backtest import Backtest as Backtest
from underwriting.evaluations.models.backtest import BacktestPart as BacktestPart
from underwriting.evaluations.models.backtest import BacktestRow as BacktestRow
from underwriting.evaluations.models.evaluation import Evaluation as Evaluation
from underwriting.evaluations.models.sessions import Message as Message
from underwriting.evaluations.models.sessions import Session as Session
from underwriting.evaluations.models.task import Task as Task
from underwriting.evaluations.models.trial import PromptTrial as PromptTrial
