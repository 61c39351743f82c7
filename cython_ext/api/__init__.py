"""What a compiled problem implements. Other packages may cimport these."""
