defaults:
  - writes_nothing
  - _self_

model: ???
aim: ???
bounds: null
fixed: null
count: 5
target: null
in_domain: true
seed: 0
output: outputs/suggestions-${now:%Y%m%d-%H%M%S}-${random_suffix:}

hydra:
  help:
    template: |
      Suggest the settings to try next: matdl-suggest model=RUN aim=AIM [key=value ...]

        model      the folder of a run on a table
        aim        maximise, minimise, a value to hit, or a class
        bounds     "bounds={power:[200,350],coating:[APS]}"; by default the training range
        fixed      "fixed={layer_thickness:50}"
        count=5    how many distinct settings
        target     which one, if the model has several
        in_domain  false allows settings unlike the training rows
        output     gets suggestions.csv; by default a new folder under outputs/
