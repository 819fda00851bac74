preset: mmac
slug: demo
title: Synthetic myopic maculopathy challenge
synthetic: true
approve_teams: false
description: |
  MMAC's three tasks on drawn photographs: grade myopic maculopathy, outline its plus lesions and
  estimate refraction. No patient is real, but every score is. Each model was fitted on the
  training set, and then ran in a sealed container on images that it had never met.
credit: The photographs, labels, patients, teams and readers are all synthetic.

tasks:
  classification:
    patient_fields: [age, sex]
    datasets:
      train: {images: eyes/train, truth: grades-train.csv}
      validation: {images: eyes/validation, truth: grades-validation.csv}
      test: {images: eyes/test, truth: grades-test.csv}
  segmentation:
    patient_fields: [age, sex]
    datasets:
      train: {images: lesions/train, truth: masks/train, tables: lesions-train.csv}
      validation: {images: lesions/validation, truth: masks/validation, tables: lesions-validation.csv}
      test: {images: lesions/test, truth: masks/test, tables: lesions-test.csv}
  regression:
    patient_fields: [age, sex]
    datasets:
      train: {images: eyes/train, truth: refractions-train.csv}
      validation: {images: eyes/validation, truth: refractions-validation.csv}
      test: {images: eyes/test, truth: refractions-test.csv}

phases:
  validation: {}
  test: {role: test}
  post: {title: Post-challenge, role: post, dataset: test}
