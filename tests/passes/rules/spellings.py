"""The ways in which converters write a normalisation. Each takes x, the axes, gamma and beta."""

import math

EPSILON = 1e-3


def mean(n, x, axes):
    return n.MEAN(x, axes, keep_dims=True)


def moments(n, x, axes):
    average = mean(n, x, axes)
    return average, mean(n, n.SQUARED_DIFFERENCE(x, average), axes)


def kept_shape(x, axes):
    return [1 if axis in axes else size for axis, size in enumerate(x.shape_signature)]


def affine(n, y, gamma, beta):
    return n.ADD(n.MUL(y, gamma), beta) if gamma else y


def keras(n, x, axes, gamma, beta, epsilon=EPSILON):
    """Also tf.nn.moments, and ONE's first form. Without gamma, its fifth and sixth."""
    average, variance = moments(n, x, axes)
    factor = n.RSQRT(n.ADD(variance, epsilon))
    factor = n.MUL(factor, gamma) if gamma else factor
    return n.ADD(n.MUL(x, factor), n.SUB(beta, n.MUL(average, factor)))


def power(n, x, axes, gamma, beta):
    """ONE's second form."""
    average, variance = moments(n, x, axes)
    return affine(n, n.DIV(n.SUB(x, average), n.POW(n.ADD(variance, EPSILON), 0.5)), gamma, beta)


def epsilon_outside(n, x, axes, gamma, beta):
    """ONE's third form, or without gamma its fourth. Neither is a normalisation of ours."""
    variance = mean(n, n.SQUARE(n.SUB(x, mean(n, x, axes))), axes)
    y = n.DIV(n.SUB(x, mean(n, x, axes)), n.ADD(n.SQRT(variance), EPSILON))
    return affine(n, y, gamma, beta)


def two_means(n, x, axes, gamma, beta):
    variance = mean(n, n.POW(n.SUB(x, mean(n, x, axes)), 2.0), axes)
    y = n.DIV(n.SUB(x, mean(n, x, axes)), n.SQRT(n.ADD(variance, EPSILON)))
    return affine(n, y, gamma, beta)


def torch_sums(n, x, axes, gamma, beta):
    share = 1 / math.prod(x.shape[axis] for axis in axes)
    centred = n.SUB(x, n.MUL(n.SUM(x, axes, keep_dims=True), share))
    variance = n.MUL(n.SUM(n.MUL(centred, centred), axes), share)
    inverse = n.RSQRT(n.RESHAPE(n.ADD(variance, EPSILON), kept_shape(x, axes)))
    return affine(n, n.MUL(centred, inverse), gamma, beta)


def torch_flat_statistics(n, x, axes, gamma, beta):
    def kept(statistic):
        return n.RESHAPE(statistic, kept_shape(x, axes))

    average = n.MEAN(x, axes)
    inverse = n.RSQRT(n.ADD(n.MEAN(n.SQUARED_DIFFERENCE(x, kept(average)), axes), EPSILON))
    y = n.ADD(n.MUL(x, kept(inverse)), kept(n.SUB(0.0, n.MUL(inverse, average))))
    return affine(n, y, gamma, beta)


def flax(n, x, axes, gamma, beta):
    average = mean(n, x, axes)
    variance = n.MAXIMUM(0.0, n.SUB(mean(n, n.SQUARE(x), axes), n.SQUARE(average)))
    factor = n.MUL(n.RSQRT(n.ADD(variance, EPSILON)), gamma)
    return n.ADD(n.MUL(n.SUB(x, average), factor), beta)


SPELLINGS = [keras, power, two_means, torch_sums, torch_flat_statistics, flax]
