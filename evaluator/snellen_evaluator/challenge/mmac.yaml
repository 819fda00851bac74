slug: mmac-2023
title: Myopic Maculopathy Analysis Challenge 2023
description: |
  Grade myopic maculopathy, outline its plus lesions and estimate refraction,
  each from one colour fundus photograph.
credit: |
  MMAC 2023 data by Qian et al., Zenodo record 11025749, under CC BY-NC 4.0.

tasks:
  classification:
    title: Classification of myopic maculopathy
    kind: classification
    labels:
      0: No macular lesions
      1: Tessellated fundus
      2: Diffuse chorioretinal atrophy
      3: Patchy chorioretinal atrophy
      4: Macular atrophy
    positive_from: 2
    ranking: [qwk, f1, specificity]
    patient_fields: &fields [age, sex, height, weight]
    datasets: &datasets
      train: {access: public}
      validation: {access: images}
      test: {access: hidden}
  segmentation:
    title: Segmentation of plus lesions
    kind: segmentation
    lesions: [Lacquer_Cracks, Choroidal_Neovascularization, Fuchs_Spot]
    absent_masks: skip
    ranking: [dsc]
    patient_fields: *fields
    datasets: *datasets
  regression:
    title: Prediction of spherical equivalent
    kind: regression
    unit: D
    ranking: [r2]
    patient_fields: *fields
    datasets: *datasets
