# The keys are explained in docs/tables.md.
path: null # null is the synthetic table
sheet: null
target: null
task: auto
log_target: false
inputs: null
ignore: null
categories: null
measured: null
zero_if_blank: null
exclude_rows: null
group: null
fold: null
subset: null
join: null
join_on: null
join_columns: [porosity]
synthetic: toughness
