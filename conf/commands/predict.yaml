defaults:
  - writes_nothing
  - _self_

model: ???
input: ???
output: outputs/predictions-${now:%Y%m%d-%H%M%S}-${random_suffix:}
device: auto
sheet: null

hydra:
  help:
    template: |
      Apply a saved model: matdl-predict model=RUN input=PATH [output=DIR] [device=auto]

        model   a run folder, or its model/ folder
        input   a table; or an image, a folder of images, or a listing
        output  gets predictions.csv; by default a new folder under outputs/
        device  auto, cpu or cuda
        sheet   a workbook's sheet, by name or number
