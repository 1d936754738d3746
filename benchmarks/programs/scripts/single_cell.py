"""scanpy: filter, normalise, log, variable genes, scale, PCA, marker genes"""

import anndata
import common
import scanpy as sc

side = common.SCALE**0.5
X, kinds = common.counts(round(10_000 * side), round(20_000 * side), 1150 * side, dtype="f")


def work():
    cells = anndata.AnnData(X.copy())
    cells.obs["kind"] = kinds.astype(str)
    cells.obs["kind"] = cells.obs["kind"].astype("category")
    sc.pp.filter_cells(cells, min_genes=round(300 * side))
    sc.pp.filter_genes(cells, min_cells=3)
    sc.pp.normalize_total(cells, target_sum=1e4)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=round(2000 * side))
    cells.layers["logged"] = cells.X.copy()
    sc.pp.scale(cells, zero_center=False, max_value=10)
    sc.pp.pca(cells, 50)
    sc.tl.rank_genes_groups(cells, "kind", layer="logged", n_genes=25)
    scores = cells.uns["rank_genes_groups"]["scores"][0].tolist()
    return *cells.shape, cells.uns["pca"]["variance"], scores


common.run(work)
