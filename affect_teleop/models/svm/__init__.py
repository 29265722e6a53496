"""The support vector machines of Hernandez, Morris and Picard.

Their paper is "Call Center Stress Recognition with Person-Specific Models". `learners` declares its
four methods. A live run needs only `episodes`, which computes their features, and `predictor`.
`training` fits a machine, and `offline` is the form with hindsight that the paper describes.
"""
