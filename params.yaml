# One section a stage, with every parameter at its default. You may leave any of them out.
ingest:
  data: demo            # demo, tcga, newsgroups, banking77, clinc150, msha, or your own file or folder
  text: null            # null: the column text
  id: null              # null: the column id, or else the row number
  group: null           # rows that must stay on one side of a split; null: the column patient_id
  tasks: null           # the label columns, as [a, b]; null: the registry fields present
  labels: null          # a second file with the labels
  key: null             # and the column that joins the two; null: the id
  keep: []              # further columns, for evaluate.by
  encoding: null        # such as gbk; null: UTF-8, UTF-16 or Windows-1252
  case: null            # the column that names each report's tumour, in either file
  window: 365           # days after a diagnosis in which a report is joined to it; 0: any date
  test_share: 0.2
  split_by_date: null   # a column of dates, to test on the newest; null: at random
  demo_reports: 5000
  seed: 0

validate:
  share_with_text: 1.0
  min_characters: 1
  max_characters: 500000
  sections: []          # headings that the texts must have
  share_with_sections: 0.95
  min_class_reports: 5  # the largest class of each task needs this many

train:
  mode: held_out        # held_out, joint or none
  networks: 1
  folds: 5
  epochs: null          # null: by the size of the corpus
  batch_size: null
  learning_rate: 0.0012
  dropout: 0.5
  dim: 300
  filters: 300
  min_patients: 3
  max_tokens: null
  joint_accuracy: null
  joint_abstention: null
  seed: 0
  holds: null           # a file of terms and cues, or none; null: built in, for registry fields
  valid_pairs: null     # a table of site and histology; any other pair is held
  encoder: null         # a sentence-transformers model, by name or folder
  search: null          # minutes, for Optuna to search the settings above
  device: auto

remedies:
  task: null            # null, here and below: the task that the papers study, else the largest
  drop: []              # label_noise, insufficient_information
  credit: 0.0           # for a related class, from 0 to 1

tune:
  accuracy: 0.97        # the promise, or one a task, as {a: 0.99, b: 0.95}
  sensitivity: 0.99     # the share of reportable reports that must not be dismissed
  required: null        # the tasks that a report needs to pass unseen, as [a, b]; null: all

evaluate:
  by: []

explain:
  task: null
  top: 20

diagnose:
  task: null
  hierarchy: null       # a file, or none; null: the built-in one
  cohorts:
    site: site
    sites: 2
    classes: 4
    most_per_pair: 1000
    top_words: 20
    threshold: 0.01
    variance: 0.9

topology:
  task: null
  distinct: false

report:
  names: []             # tables of code and name

track:
  server: null          # your team's MLflow server, as https://host:5000; null: mlruns/ here
  name: null            # of the experiment and the model. A server needs one; null: demur

gate:
  min_coverage: 0.2     # a floor for the mean coverage, or one a task, as {a: 0.5, b: 0.2}
