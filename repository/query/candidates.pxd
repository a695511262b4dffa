from repository.format.columns cimport Column
from repository.native cimport *
from repository.query.scoring cimport Evidence, Standing
