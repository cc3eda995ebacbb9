echo "A compiler for formulas." > README && commit "Add a README"
sed -i 's/sum({formula} for/sum(float({formula}) for/' formulac.py && commit "Always sum floats"
