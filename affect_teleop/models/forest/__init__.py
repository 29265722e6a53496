"""The default method: trees and a linear model over running averages, smoothed over time."""
