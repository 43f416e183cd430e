# What a methods paragraph can cite, in BibTeX's fields. A value must be valid both as LaTeX and as plain text.

# Software
phytolab:
  kind: misc
  author: The phytolab developers
  title: phytolab
  howpublished: Computer software
paszke2019pytorch:
  kind: inproceedings
  author: Paszke, Adam and Gross, Sam and Massa, Francisco and Lerer, Adam and Bradbury, James and others
  title: "PyTorch: An imperative style, high-performance deep learning library"
  booktitle: Advances in Neural Information Processing Systems
  volume: 32
  pages: 8024--8035
  year: 2019
wightman2019timm:
  kind: misc
  author: Wightman, Ross
  title: PyTorch Image Models
  howpublished: GitHub repository
  doi: 10.5281/zenodo.4414861
  year: 2019
pedregosa2011scikit:
  kind: article
  author: Pedregosa, Fabian and others
  title: "Scikit-learn: Machine learning in Python"
  journal: Journal of Machine Learning Research
  volume: 12
  pages: 2825--2830
  year: 2011
chen2016xgboost:
  kind: inproceedings
  author: Chen, Tianqi and Guestrin, Carlos
  title: "XGBoost: A scalable tree boosting system"
  booktitle: Proceedings of the 22nd ACM SIGKDD International Conference on Knowledge Discovery and Data Mining
  pages: 785--794
  doi: 10.1145/2939672.2939785
  year: 2016
akiba2019optuna:
  kind: inproceedings
  author: Akiba, Takuya and Sano, Shotaro and Yanase, Toshihiko and Ohta, Takeru and Koyama, Masanori
  title: "Optuna: A next-generation hyperparameter optimization framework"
  booktitle: Proceedings of the 25th ACM SIGKDD International Conference on Knowledge Discovery and Data Mining
  pages: 2623--2631
  year: 2019

# Networks and their weights
sandler2018mobilenetv2:
  kind: inproceedings
  author: Sandler, Mark and Howard, Andrew and Zhu, Menglong and Zhmoginov, Andrey and Chen, Liang-Chieh
  title: "MobileNetV2: Inverted residuals and linear bottlenecks"
  booktitle: Proceedings of the IEEE Conference on Computer Vision and Pattern Recognition
  pages: 4510--4520
  year: 2018
rahman2025mobilechilinet:
  kind: article
  author: Rahman and Elveny and Ramli and Manurung
  title: "MobileChiliNet: convolutional neural network for chili leaves classification"
  journal: IAES International Journal of Artificial Intelligence
  volume: 14
  number: 5
  pages: 3757--3770
  doi: 10.11591/ijai.v14.i5.pp3757-3770
  year: 2025
mallikarjunaiah2026deformable:
  kind: article
  author: Bommenahalli Mallikarjunaiah, Harish and Baluvaneralu Veeranna, Balaji Prabhu
  title: >-
    Deformable spatial pyramid pooling-enhanced EfficientNet with weighted feature fusion for pomegranate fruit
    disease diagnosis
  journal: IAES International Journal of Artificial Intelligence
  volume: 15
  number: 1
  pages: 642--654
  doi: 10.11591/ijai.v15.i1.pp642-654
  year: 2026
tan2019efficientnet:
  kind: inproceedings
  author: Tan, Mingxing and Le, Quoc
  title: "EfficientNet: Rethinking model scaling for convolutional neural networks"
  booktitle: International Conference on Machine Learning
  pages: 6105--6114
  year: 2019
dosovitskiy2021image:
  kind: inproceedings
  author: Dosovitskiy, Alexey and Beyer, Lucas and Kolesnikov, Alexander and Weissenborn, Dirk and others
  title: "An image is worth 16x16 words: Transformers for image recognition at scale"
  booktitle: International Conference on Learning Representations
  year: 2021
oquab2023dinov2:
  kind: article
  author: Oquab, Maxime and Darcet, Timothée and Moutakanni, Theo and Vo, Huy V. and Szafraniec, Marc and others
  title: "DINOv2: Learning robust visual features without supervision"
  journal: arXiv preprint arXiv:2304.07193
  year: 2023
darcet2023vision:
  kind: article
  author: Darcet, Timothée and Oquab, Maxime and Mairal, Julien and Bojanowski, Piotr
  title: Vision transformers need registers
  journal: arXiv preprint arXiv:2309.16588
  year: 2023
he2015deep:
  kind: article
  author: He, Kaiming and Zhang, Xiangyu and Ren, Shaoqing and Sun, Jian
  title: Deep residual learning for image recognition
  journal: arXiv preprint arXiv:1512.03385
  year: 2015
liu2022convnet:
  kind: inproceedings
  author: >-
    Liu, Zhuang and Mao, Hanzi and Wu, Chao-Yuan and Feichtenhofer, Christoph and Darrell, Trevor and Xie, Saining
  title: A ConvNet for the 2020s
  booktitle: Proceedings of the IEEE/CVF Conference on Computer Vision and Pattern Recognition
  year: 2022
simonyan2014very:
  kind: article
  author: Simonyan, Karen and Zisserman, Andrew
  title: Very deep convolutional networks for large-scale image recognition
  journal: arXiv preprint arXiv:1409.1556
  year: 2014
krizhevsky2014one:
  kind: article
  author: Krizhevsky, Alex
  title: One weird trick for parallelizing convolutional neural networks
  journal: arXiv preprint arXiv:1404.5997
  year: 2014
ma2018shufflenet:
  kind: inproceedings
  author: Ma, Ningning and Zhang, Xiangyu and Zheng, Hai-Tao and Sun, Jian
  title: "ShuffleNet V2: Practical guidelines for efficient CNN architecture design"
  booktitle: Proceedings of the European Conference on Computer Vision
  pages: 116--131
  year: 2018
wightman2021resnet:
  kind: inproceedings
  author: Wightman, Ross and Touvron, Hugo and Jegou, Herve
  title: "ResNet strikes back: An improved training procedure in timm"
  booktitle: "NeurIPS 2021 Workshop on ImageNet: Past, Present, and Future"
  year: 2021
deng2009imagenet:
  kind: inproceedings
  author: Deng, Jia and Dong, Wei and Socher, Richard and Li, Li-Jia and Li, Kai and Fei-Fei, Li
  title: "ImageNet: A large-scale hierarchical image database"
  booktitle: IEEE Conference on Computer Vision and Pattern Recognition
  pages: 248--255
  doi: 10.1109/CVPR.2009.5206848
  year: 2009

# Training and calibration
kingma2014adam:
  kind: article
  author: Kingma, Diederik P. and Ba, Jimmy
  title: "Adam: A method for stochastic optimization"
  journal: arXiv preprint arXiv:1412.6980
  year: 2014
loshchilov2019decoupled:
  kind: inproceedings
  author: Loshchilov, Ilya and Hutter, Frank
  title: Decoupled weight decay regularization
  booktitle: International Conference on Learning Representations
  year: 2019
smith2018super:
  kind: article
  author: Smith, Leslie N. and Topin, Nicholay
  title: "Super-convergence: Very fast training of neural networks using large learning rates"
  journal: arXiv preprint arXiv:1708.07120
  year: 2018
lin2017focal:
  kind: inproceedings
  author: Lin, Tsung-Yi and Goyal, Priya and Girshick, Ross and He, Kaiming and Dollár, Piotr
  title: Focal loss for dense object detection
  booktitle: Proceedings of the IEEE International Conference on Computer Vision
  pages: 2980--2988
  year: 2017
guo2017calibration:
  kind: inproceedings
  author: Guo, Chuan and Pleiss, Geoff and Sun, Yu and Weinberger, Kilian Q.
  title: On calibration of modern neural networks
  booktitle: Proceedings of the 34th International Conference on Machine Learning
  pages: 1321--1330
  year: 2017
platt1999probabilistic:
  kind: incollection
  author: Platt, John C.
  title: Probabilistic outputs for support vector machines and comparisons to regularized likelihood methods
  booktitle: Advances in Large Margin Classifiers
  publisher: MIT Press
  pages: 61--74
  year: 1999

# Statistics
cohen1968weighted:
  kind: article
  author: Cohen, Jacob
  title: "Weighted kappa: Nominal scale agreement with provision for scaled disagreement or partial credit"
  journal: Psychological Bulletin
  volume: 70
  number: 4
  pages: 213--220
  doi: 10.1037/h0026256
  year: 1968
lin1989concordance:
  kind: article
  author: Lin, Lawrence I-Kuei
  title: A concordance correlation coefficient to evaluate reproducibility
  journal: Biometrics
  volume: 45
  number: 1
  pages: 255--268
  doi: 10.2307/2532051
  year: 1989
nadeau2003inference:
  kind: article
  author: Nadeau, Claude and Bengio, Yoshua
  title: Inference for the generalization error
  journal: Machine Learning
  volume: 52
  number: 3
  pages: 239--281
  doi: 10.1023/A:1024068626366
  year: 2003
holm1979simple:
  kind: article
  author: Holm, Sture
  title: A simple sequentially rejective multiple test procedure
  journal: Scandinavian Journal of Statistics
  volume: 6
  number: 2
  pages: 65--70
  year: 1979
