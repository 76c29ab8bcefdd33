all_open: [XNYS, XFED]
closed: [{file: closures.txt}]
