"""Warchoł and Kapuściński's accuracies on UTD-MHAD, in percent (2020)."""

from kinedge_export.baselines.features import FeatureSet

TABLE_1 = {"BiLSTM": 76.7, "DTW-cb": 81.4, "FCN": 84.3, "DTW-euc": 86.1, "LDMLT": 92.1}
PREFERRED_FEATURES = FeatureSet(angles=("alpha", "phi"))
TABLE_2 = {
    FeatureSet(angles=()): (86.3, 83.0, 82.8, 79.1, 79.3),
    FeatureSet(distance=False): (87.2, 86.5, 84.9, 83.5, 81.6),
    FeatureSet(): (92.1, 92.6, 89.5, 88.8, 87.9),
    FeatureSet(angles=("phi", "theta")): (91.9, 91.6, 89.8, 88.4, 86.5),
    FeatureSet(angles=("alpha", "theta")): (88.8, 84.4, 82.8, 80.2, 81.4),
    PREFERRED_FEATURES: (92.1, 92.6, 89.5, 88.8, 88.1),
    FeatureSet(angles=("phi",)): (92.3, 91.6, 90.0, 88.4, 87.0),
}
"""LDMLT with 1 to 5 neighbors."""
BEST_ACCURACY = max(map(max, TABLE_2.values()))
CONFUSION_SUMMARY = (
    "Published: knock is the one label under 50 %; jog is taken for walk, and "
    "draw_circle_anticlockwise for draw_triangle."
)
