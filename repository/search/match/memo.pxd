cpdef cached(memo, key, compute)
cpdef remember(memo, key, value)
