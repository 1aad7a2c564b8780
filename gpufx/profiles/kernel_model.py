"""Where the pickles of 0.1.0 look for this class."""

from gpufx.shapewave.embedding import Scaling as Scaling
