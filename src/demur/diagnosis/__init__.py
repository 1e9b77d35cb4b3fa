"""Why a classifier errs: local explanations gathered, reduced by PCA, and sorted into causes."""
