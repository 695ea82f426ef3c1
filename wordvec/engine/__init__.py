"""Training examples, applied in parallel."""

from wordvec.engine.algorithm import Algorithm, jit
from wordvec.engine.examples import add_example, add_pair, random_slot
from wordvec.engine.job import Job, spell
from wordvec.engine.progress import Progress
