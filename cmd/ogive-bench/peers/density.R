# Fit ranger's quantile forest, and print test quantiles and times as JSON.
#
# Usage: density.R qrf TRAIN.csv TEST.csv [COLUMN_TO_IGNORE ...]
#
# The target is the first column. A missing number becomes the training median.
suppressMessages(library(ranger))

args <- commandArgs(trailingOnly = TRUE)
read <- function(path) {
  file <- read.csv(path, check.names = FALSE)
  file[setdiff(names(file), args[-(1:3)])]
}
train <- read(args[2])
test <- read(args[3])
for (name in names(train)[-1]) {
  if (is.numeric(train[[name]])) {
    middle <- median(train[[name]], na.rm = TRUE)
    encode <- function(v) ifelse(is.na(v), middle, v)
  } else {
    # Levels are numbered in the order of their mean target.
    ranks <- rank(tapply(train[[1]], train[[name]], mean))
    encode <- function(v) unname(ranks[match(v, names(ranks), nomatch = which.min(abs(ranks - median(ranks))))])
  }
  train[[name]] <- encode(train[[name]])
  test[[name]] <- encode(test[[name]])
}

cpu <- function(work) sum(system.time(work)[c("user.self", "sys.self")])
grow <- function(trees, mtry, ...) {
  ranger(x = train[-1], y = train[[1]], num.trees = trees, mtry = mtry, num.threads = 1, seed = 1, verbose = FALSE, ...)
}
# Small forests choose, by their out-of-bag error, how many features a split tries.
fit <- cpu({
  choices <- unique(ceiling((ncol(train) - 1) * c(1 / 3, 2 / 3, 1)))
  errors <- sapply(choices, function(mtry) grow(20, mtry)$prediction.error)
  forest <- grow(200, choices[which.min(errors)], quantreg = TRUE)
})
ask <- function(rows, levels) {
  predict(forest, rows[-1], type = "quantiles", quantiles = levels, num.threads = 1)$predictions
}
batch <- cpu(ask(test, c(0.05, 0.5, 0.95))) / nrow(test)
single <- cpu(for (i in 1:3) ask(test[1, ], c(0.05, 0.5, 0.95))) / 3
rows <- apply(ask(test, (1:100 - 0.5) / 100), 1, function(q) paste(sprintf("%.9g", q), collapse = ","))
cat(sprintf('{"fit":%g,"batch":%g,"single":%g,"quantiles":[[%s]]}', fit, batch, single, paste(rows, collapse = "],[")))
