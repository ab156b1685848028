"""Grow forests, send rows down them and cluster rows. Built for each instruction set."""

include "../_tree.pyx"
include "attention.pxi"
include "blame.pxi"
include "kmeans.pxi"
include "walker.pxi"
