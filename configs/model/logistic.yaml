_target_: gsem.baselines.LogisticLearner
name: logistic
descriptors: []

epochs: 10 # of 20 L-BFGS steps
c: 0.03 # the inverse of the L2 penalty, as in scikit-learn
balanced: true
labels: share # or mention
negatives: all # or dissimilar
denoise: false
reject_unfamiliar: false
backbone_beside_depth: true
