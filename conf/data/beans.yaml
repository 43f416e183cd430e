name: beans
published: the Makerere AI Lab with NaCRRI, as iBean, at https://github.com/AI-Lab-Makerere/ibean
