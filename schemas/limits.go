package schemas

// Input past one of these limits is refused with [CodeTooLarge].
const (
	// MaxMessageBytes bounds one NATS message, headers included, or HTTP body.
	MaxMessageBytes = 8 << 20
	// MaxMessageRows bounds the rows of one observation message.
	MaxMessageRows = 100_000
	// MaxMessageFields bounds the distinct fields of one message. A row that
	// would pass it is rejected. Absent values cost a message nothing.
	MaxMessageFields = 20_000
	// MaxFields bounds the fields of a row, and the features of a model.
	MaxFields = 2000
	// MaxNameBytes bounds a field's name, with the names of the objects around it.
	MaxNameBytes = 256
	// MaxTextBytes bounds a text value. A longer one is [Invalid].
	MaxTextBytes = 1024
	// MaxDepth bounds the nesting of arrays and objects.
	MaxDepth = 32
	// MaxLevels bounds the levels that a model keeps of one category. It
	// keeps the commonest, and takes the others as unseen.
	MaxLevels = 20_000

	// MaxQueryRows bounds the rows of one query.
	MaxQueryRows = 10_000
	// MaxQuantiles bounds the levels of one query.
	MaxQuantiles = 1000
	// MaxGrid bounds the points of one grid.
	MaxGrid = 10_000
	// MaxJointGrid bounds the points along each side of a joint grid.
	MaxJointGrid = 100
	// MaxSamples bounds the samples of one answer.
	MaxSamples = 100_000
	// MaxDraws bounds the points of one Monte Carlo answer.
	MaxDraws = 1 << 20
	// MaxReplyNumbers bounds the numbers of one reply, so that it fits a message.
	MaxReplyNumbers = 300_000

	// MaxTargets bounds the targets of a model.
	MaxTargets = 20
	// MaxHorizon bounds the steps of a forecast.
	MaxHorizon = 10_000
	// MaxAlertFor bounds the surprising rows that an incident may wait for.
	MaxAlertFor = 10_000
	// MaxWindow bounds the rows of a rolling window.
	MaxWindow = 5_000_000
	// MaxDelay bounds the rows by which outcomes may be said to lag.
	MaxDelay = 100_000
	// MaxFolds bounds the folds of a cross-validation.
	MaxFolds = 20
	// MaxTerms bounds the terms of a series.
	MaxTerms = 256
)
