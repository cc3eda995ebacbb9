sed -i 's/divisor < n &&/divisor * divisor <= n \&\&/' bench.cpp && commit "Stop at the square root"
