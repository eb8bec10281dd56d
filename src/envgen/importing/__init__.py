"""Turns existing environment files, pasted commands and live environments into recipes.

One reader for each format fills a `Draft`. `convert` infers the rest and writes the recipe.
Nothing here runs the input or uses the network.
"""
