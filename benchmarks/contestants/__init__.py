"""One module for each library, with `prepare(workload, X, Y, threads)`.

It returns None if the library cannot run the workload, and otherwise a function that trains from
the common starting weights, and in turn returns a function that gives `(weights, biases)`.
"""
