defaults:
  - writes_nothing
  - _self_

model: ???
input: ???
output: outputs/predictions-${now:%Y%m%d-%H%M%S}-${random_suffix:}
device: auto

hydra:
  help:
    template: |
      Apply a saved model: matdl-predict model=RUN input=PATH [output=DIR] [device=auto]

        model   a run folder, or its model/ folder
        input   an image, a folder of images, or a listing
        output  gets predictions.csv and class_maps/; by default a new folder under outputs/
        device  auto, cpu or cuda
