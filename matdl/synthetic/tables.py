"""Stand-ins for two papers' tables: their columns, sizes and groups, and laws of our own."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# The tests of APS and of EB-PVD coatings that each of the erosion paper's ten sources gave.
STUDIES = [
    (12, 1),
    (0, 45),
    (14, 14),
    (28, 0),
    (12, 0),
    (10, 0),
    (16, 14),
    (1, 20),
    (5, 9),
    (44, 0),
]
EROSION, TOUGHNESS = "Erosion rate (g/kg)", "Impact energy (J)"
BEST_TOUGHNESS = 6.0


def erosion_law(table: pd.DataFrame) -> NDArray[np.float64]:
    """Brittle erosion: a power of the speed, worst head-on, and lower for columnar coatings."""
    sprayed = table["Coating"] == "APS"
    impact = (table["Impact velocity (m/s)"] / 150) ** np.where(sprayed, 2.3, 1.6)
    angle = np.sin(np.radians(table["Impact angle (deg)"])) ** 1.3
    size = (table["Particle size (um)"] / 60) ** 0.3
    heat = np.exp(np.where(sprayed, 0.2, -0.6) * table["Test temperature (C)"] / 1000)
    # Zirconia is toughest at about 7% yttria.
    yttria = 1 + 0.04 * np.abs(table["Y2O3 (wt.%)"] - 7)
    return np.array(np.where(sprayed, 75, 22) * impact * angle * size * heat * yttria)


def erosion_table() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    studies = []
    for number, (sprayed, deposited) in enumerate(STUDIES, 1):
        rows = sprayed + deposited
        study = pd.DataFrame(
            {
                "Study": f"synthetic {number}",
                "Coating": ["APS"] * sprayed + ["EB-PVD"] * deposited,
                "Y2O3 (wt.%)": rng.choice([7, 7, 8, 8, 20], rows),
                "Impact angle (deg)": rng.choice([20, 30, 45, 60, 90], rows),
                "Impact velocity (m/s)": rng.choice(rng.uniform(70, 280, 4).round(), rows),
                "Particle size (um)": rng.choice(rng.choice([27, 40, 60, 100, 130], 2), rows),
                "Test temperature (C)": rng.choice(
                    [25, *rng.choice([540, 815, 910, 1090], 2)], rows
                ),
            }
        )
        # Each laboratory's rig reads a little high or low.
        scatter = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.08, rows))
        studies.append(study.assign(**{EROSION: (erosion_law(study) * scatter).round(2)}))
    return pd.concat(studies, ignore_index=True)


def _porosity(table: pd.DataFrame) -> NDArray[np.float64]:
    """Least at 45 J/mm³ in the hatch: less leaves powder unfused, and more opens keyholes."""
    swept = table["Hatch scan speed (mm/s)"] * table["Hatch distance (mm)"]
    density = table["Hatch laser power (W)"] / (swept * table["Layer thickness (um)"] / 1000)
    return np.array(0.2 + 5 * np.log(density / 45) ** 2)


def toughness_law(table: pd.DataFrame) -> NDArray[np.float64]:
    """``BEST_TOUGHNESS`` with the least porosity and 0.35 J/mm in the contour."""
    line_energy = table["Contour laser power (W)"] / table["Contour scan speed (mm/s)"]
    surface = np.exp(-0.6 * np.log(line_energy / 0.35) ** 2)
    return np.array(1 + (BEST_TOUGHNESS - 1) * surface * np.exp(-0.25 * (_porosity(table) - 0.2)))


def toughness_table() -> pd.DataFrame:
    """122 Charpy specimens, three to a parameter set."""
    rng, sets = np.random.default_rng(0), 41

    def levels(low: float, high: float, step: float) -> NDArray[np.float64]:
        return rng.permutation(np.linspace(low, high, sets) / step).round() * step

    settings = pd.DataFrame(
        {
            "Parameter set": [f"synthetic {number + 1}" for number in range(sets)],
            "Contour laser power (W)": levels(100, 400, 10),
            "Contour scan speed (mm/s)": levels(400, 1200, 50),
            "Contour distance (mm)": rng.choice([0.1, 0.12, 0.15], sets),
            "Fill-line scan speed (mm/s)": rng.permutation(
                np.where(np.arange(sets) % 10, 800, 1000)
            ),
            "Hatch laser power (W)": levels(220, 560, 10),
            "Hatch scan speed (mm/s)": levels(800, 1400, 50),
            "Hatch laser diameter (um)": rng.choice([80, 100, 120], sets),
            "Hatch distance (mm)": rng.choice([0.13, 0.15, 0.17], sets),
            "Layer thickness (um)": np.where(np.arange(sets) % 5, 50, 100),
        }
    )
    table = settings.loc[settings.index.repeat(3)[:122]].reset_index(drop=True)
    # A specimen with more pores than its set's usual is also weaker.
    extra_pores = rng.normal(0, 0.12, len(table))
    table["Porosity (%)"] = (_porosity(table) * np.exp(extra_pores)).round(2)
    scatter = np.exp(-0.25 * extra_pores + rng.normal(0, 0.03, len(table)))
    table[TOUGHNESS] = (toughness_law(table) * scatter).round(2)
    return table


STAND_INS = {"erosion": (erosion_table, EROSION), "toughness": (toughness_table, TOUGHNESS)}
