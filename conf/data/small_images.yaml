path: null # a folder of IDX files, class folders or a listing; null is synthetic patches
group_pattern: null
size: 28
