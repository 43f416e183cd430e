# [alpha * handcrafted, (1 - alpha) * deep]
name: concat
alpha: [0.5, 0.1, 0.3, 0.7, 0.85]  # a list is searched on the validation photos; a number is fixed
