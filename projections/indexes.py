"""The indexes. They are listed apart from the catalog, so that their worker process loads no query."""

from typing import Any

from forge.projections.habits import index as habits
from forge.projections.index import Index
from forge.projections.locate import index as locate
from forge.projections.mining import index as mining
from forge.projections.search import index as search

INDEXES: list[Index[Any, Any]] = [search.INDEX, mining.INDEX, locate.INDEX, habits.INDEX]
